//! Where events go: one file for each transport, and the outlet that feeds them all.

mod link;
mod local;
mod outlet;
mod parcel;
mod tcp;

pub use outlet::Outlet;
