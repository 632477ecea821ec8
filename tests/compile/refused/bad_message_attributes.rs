use worker_actor::prelude::*;

#[derive(Message, Serialize, Deserialize)]
#[message(replies = u64)]
struct Misspelt;

#[derive(Message, Serialize, Deserialize)]
#[message(reply = "u64")]
struct QuotedReply;

#[derive(Message, Serialize, Deserialize)]
#[message(alarm = true)]
struct AlarmWithValue;

#[derive(Message, Serialize, Deserialize)]
#[message(kind = "")]
struct EmptyKind;

#[derive(Message, Serialize, Deserialize)]
#[message(key = "id")]
struct KeyOnType {
    id: u64,
}

#[derive(Message, Serialize, Deserialize)]
struct TwoKeys(#[message(key)] u64, #[message(key)] u64);

#[derive(Message, Serialize, Deserialize)]
struct KeyWithoutDisplay(#[message(key)] Vec<u8>);

#[derive(Message, Serialize, Deserialize)]
enum KeyInEnum {
    Order(#[message(key)] u64),
}

fn main() {}
