//! Turns a PNG or JPEG into a small PNG.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

const LONGEST_SIDE: u32 = 256;
/// Room for a 12-megapixel photo, within an isolate's 128 MB.
const MAX_DECODED_BYTES: u64 = 40_000_000;

/// What is wrong with an upload. Trying again would change none of these.
#[derive(Debug, thiserror::Error)]
pub enum BadImage {
    #[error("the file is not a PNG or JPEG image")]
    NotAnImage,
    #[error("the image is too large to decode: it needs more than {MAX_DECODED_BYTES} bytes of memory")]
    TooLarge,
    #[error("the image cannot be decoded: {0}")]
    Undecodable(ImageError),
}

impl From<ImageError> for BadImage {
    fn from(error: ImageError) -> Self {
        if matches!(error, ImageError::Limits(_)) { Self::TooLarge } else { Self::Undecodable(error) }
    }
}

pub fn make(file: &[u8]) -> Result<Vec<u8>, BadImage> {
    let Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) = image::guess_format(file) else {
        return Err(BadImage::NotAnImage);
    };
    // A small file can unpack to gigabytes, in its metadata or in its pixels.
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(file), format);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    if decoder.total_bytes() > MAX_DECODED_BYTES {
        return Err(BadImage::TooLarge);
    }

    let orientation = decoder.orientation()?;
    let image = DynamicImage::from_decoder(decoder)?;
    let mut small = image.thumbnail(image.width().min(LONGEST_SIDE), image.height().min(LONGEST_SIDE));
    small.apply_orientation(orientation);

    let mut png = Cursor::new(Vec::new());
    small.write_to(&mut png, ImageFormat::Png)?;
    Ok(png.into_inner())
}
