//! Markdown tables, and the targets that their figures are held to.

use std::fmt;

use super::Measured;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Target {
    pub(super) fn is_met_by(self, figure: f64) -> bool {
        match self {
            Self::AtLeast(bound) => figure >= bound,
            Self::AtMost(bound) => figure <= bound,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::AtLeast(bound) => write!(f, "≥ {bound}"),
            Self::AtMost(bound) => write!(f, "≤ {bound}"),
        }
    }
}

/// Prints each row as it comes, and nothing at all if none does.
pub struct Table {
    head: Option<String>,
}

impl Table {
    pub fn new(title: &str, columns: &[&str]) -> Self {
        let rule = "---|".repeat(columns.len());
        Self { head: Some(format!("\n### {title}\n\n| {} |\n|{rule}", columns.join(" | "))) }
    }

    /// A table of [`Self::run`] rows, with more columns after the usual ones.
    pub fn of_runs(title: &str, more: &[&str]) -> Self {
        Self::new(title, &[&["", "Wall s", "CPU s", "Peak MiB", "Lines passed"], more].concat())
    }

    pub fn row(&mut self, name: &str, cells: &[String]) {
        if let Some(head) = self.head.take() {
            println!("{head}");
        }
        println!("| {name} | {} |", cells.join(" | "));
    }

    pub fn run(&mut self, name: &str, Measured { usage, lines }: Measured, more: &[String]) {
        let usual = [
            format!("{:.3}", usage.wall),
            format!("{:.3}", usage.cpu),
            format!("{:.1}", usage.peak_mib),
            lines.to_string(),
        ];
        self.row(name, &[&usual, more].concat());
    }
}
