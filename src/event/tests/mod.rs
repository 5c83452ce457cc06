//! Tests of batches, framing and the reading of fields.

mod batch;
mod formats;
mod framing;
mod joining;
mod json;
