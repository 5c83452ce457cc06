mod formats;
mod framing;
mod joining;
mod json;
