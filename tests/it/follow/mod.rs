//! Followed files.

mod arrays;
mod checkpoints;
mod content;
mod crashes;
mod finding;
mod logrotate;
mod rig;
mod rotation;
mod scale;
