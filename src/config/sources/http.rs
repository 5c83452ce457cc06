//! The settings of an `http` source.

use super::NetworkSource;
use crate::config::network::read::listen;
use crate::config::{Listen, Node, Result, Token, read_token};
use crate::event::Decoding;

pub const KEYS: &[&[&str]] = &[&["address", "tls", "token"]];

#[derive(Clone, Debug, PartialEq)]
pub struct HttpSource {
    pub listen: Listen,
    pub token: Option<Token>,
}

pub fn read(node: &Node) -> Result<HttpSource> {
    Ok(HttpSource { listen: listen(node)?, token: read_token(node)? })
}

impl NetworkSource for HttpSource {
    fn listen(&self) -> &Listen {
        &self.listen
    }

    fn describe(&self, decoding: &Decoding) -> String {
        let token = if self.token.is_some() { ", with the token" } else { "" };
        format!("HTTP requests on {}{token}, as {decoding}", self.listen.describe())
    }
}
