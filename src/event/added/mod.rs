//! Fields that logweir adds to events. They travel beside a batch, whose bytes never change, and are written
//! into a copy of the events on their way to the sinks.

mod annotation;
mod container;
mod field;
pub mod json;
#[cfg(test)]
mod tests;
mod write;

pub use field::{AddedField, AddedFields};
pub use write::Support;
