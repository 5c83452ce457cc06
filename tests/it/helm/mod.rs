//! The Helm chart: what it renders, what a real API server makes of that, and how the binary runs it.

mod chart;
mod cluster;
mod install;
mod pod;
mod values;
mod workers;
