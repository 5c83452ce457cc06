mod formats;
mod framing;
mod joining;
mod json;
pub mod reference;
