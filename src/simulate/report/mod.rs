//! A simulation for the terminal, as a page, and as JSON.

mod axis;
mod json;
mod page;
mod terminal;
mod view;
mod words;

pub use json::write_json;
pub use page::page;
pub use terminal::text;
