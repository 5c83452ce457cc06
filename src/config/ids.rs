//! Keeps ids unique, and makes one up where none is given.

use std::collections::{HashMap, HashSet};

use super::{Node, Result};
use crate::config::error::shorten;

pub struct Ids {
    taken: HashSet<String>,
    last_number: HashMap<String, usize>,
}

impl Ids {
    /// Reserves every `id` that is written, so that one made up earlier cannot take it.
    pub fn reserve<'a>(nodes: impl IntoIterator<Item = &'a Node<'a>>) -> Result<Self> {
        let mut taken = HashSet::new();
        for node in nodes.into_iter().filter_map(|node| node.get("id")) {
            if let Some(id) = taken.replace(node.name()?) {
                return Err(node.error(format!("the id `{}` is used twice; rename one", shorten(&id))));
            }
        }
        Ok(Self { taken, last_number: HashMap::new() })
    }

    /// The node's own id, or else the first that is free of `stem`, `stem-2`, `stem-3`…
    pub fn of(&mut self, node: &Node, stem: &str) -> Result<String> {
        if let Some(id) = node.get("id") {
            return id.name();
        }
        let number = self.last_number.entry(stem.to_owned()).or_default();
        loop {
            *number += 1;
            let id = if *number == 1 { stem.to_owned() } else { format!("{stem}-{number}") };
            if self.taken.insert(id.clone()) {
                return Ok(id);
            }
        }
    }
}
