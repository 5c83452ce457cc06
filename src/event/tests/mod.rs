mod framing;
mod json;
pub mod reference;
