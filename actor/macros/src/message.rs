use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Attribute, Data, DeriveInput, Error, LitStr, Result, Token, Type, ext::IdentExt, parse_quote, spanned::Spanned,
};

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let ident = &item.ident;
    let mut reply: Type = parse_quote!(());
    let mut kind = LitStr::new(&ident.unraw().to_string(), ident.span());
    let mut name: Option<LitStr> = None;
    let mut alarm = false;
    for attribute in ours(&item.attrs) {
        attribute.parse_nested_meta(|meta| {
            match meta.path.to_token_stream().to_string().as_str() {
                "reply" if meta.input.peek2(LitStr) => return Err(meta.error("write the reply's type without quotes")),
                "reply" => reply = meta.value()?.parse()?,
                "kind" => kind = meta.value()?.parse()?,
                "name" => name = Some(meta.value()?.parse()?),
                "alarm" if meta.input.peek(Token![=]) => {
                    return Err(meta.error("`alarm` takes no value: leave it out for an operation"));
                }
                "alarm" => alarm = true,
                "key" => return Err(meta.error("put `#[message(key)]` on the field that is the key")),
                _ => return Err(meta.error("expected `reply = Type`, `alarm`, `kind = \"…\"` or `name = \"…\"`")),
            }
            Ok(())
        })?;
    }
    if kind.value().is_empty() {
        return Err(Error::new(kind.span(), "a kind cannot be empty"));
    }
    let name = name.as_ref().unwrap_or(&kind);
    let key = key_method(&item.data)?;
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    Ok(quote! {
        impl #impl_generics ::worker_actor::Message for #ident #type_generics #where_clause {
            type Reply = #reply;
            const KIND: &'static str = #kind;
            const NAME: &'static str = #name;
            const ALARM: bool = #alarm;
            #key
        }
    })
}

fn ours(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("message"))
}

fn key_method(data: &Data) -> Result<Option<TokenStream>> {
    let fields = match data {
        Data::Struct(data) => &data.fields,
        Data::Enum(data) => {
            let mut inner =
                data.variants.iter().flat_map(|v| ours(&v.attrs).chain(v.fields.iter().flat_map(|f| ours(&f.attrs))));
            let text = "a key has to be a field of a struct: wrap this enum in a struct that has the key";
            return inner.next().map_or(Ok(None), |attribute| Err(Error::new_spanned(attribute, text)));
        }
        Data::Union(_) => return Ok(None),
    };
    let mut method = None;
    for (field, member) in fields.iter().zip(fields.members()) {
        for attribute in ours(&field.attrs) {
            attribute.parse_nested_meta(|meta| {
                if !meta.path.is_ident("key") {
                    return Err(meta.error("a field takes only `#[message(key)]`"));
                }
                if method.is_some() {
                    return Err(
                        meta.error("only one field can be the key: combine them in a type that implements `Display`")
                    );
                }
                method = Some(quote_spanned! {field.ty.span()=>
                    fn key(&self) -> ::std::string::String {
                        ::std::string::ToString::to_string(&self.#member)
                    }
                });
                Ok(())
            })?;
        }
    }
    Ok(method)
}
