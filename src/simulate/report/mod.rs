//! Writes a simulation's results as text, HTML or JSON.

mod advice;
mod axis;
pub(super) mod format;
mod json;
mod limits;
mod money;
mod page;
mod terminal;
mod view;

pub use json::write_json;
pub use money::Price;
pub use page::page;
pub use terminal::text;
pub(super) use view::period;
