//! Reads the keys of the sources and sinks that use the network.

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HOST, HeaderName, HeaderValue};
use rustls::pki_types::ServerName;

use super::url::Url;
use super::{Node, Result};
use crate::config::{
    ClientTls, Encoding, ForwardSink, HttpSink, Identity, Listen, Proxy, Remote, RequestHead, ServerTls,
};
use crate::fixed_limits::FORWARD_NAME_BYTES;
use crate::wire::Compression;

const TLS_KEYS: &[&str] = &["crt_file", "key_file", "ca_file"];
const URL_EXAMPLE: &str = "https://logs.internal:8080/ingest";
/// They describe one request's body or connection, so the sink sets them.
const OWN_HEADERS: &[&str] =
    &["connection", "content-encoding", "content-length", "idempotency-key", "transfer-encoding"];

pub fn listen(node: &Node) -> Result<Listen> {
    let tls = tls(node)?.map(|tls| {
        tls.allow_keys(&[TLS_KEYS])?;
        Ok(ServerTls { identity: identity(&tls)?, ca_file: tls.optional("ca_file", Node::file_path)? })
    });
    Ok(Listen { address: address(node)?.0, tls: tls.transpose()? })
}

pub fn remote(node: &Node) -> Result<Remote> {
    match address(node)? {
        (_, 0) => Err(node.error_at("address", "nothing listens on port 0; give the receiver's port")),
        (address, _) => {
            let tls = tls(node)?.map(|tls| client_tls(&tls, &address)).transpose()?;
            Ok(Remote { address, tls, proxy: proxy(node)? })
        }
    }
}

pub fn forward_sink(node: &Node) -> Result<ForwardSink> {
    let tag = node.optional("tag", Node::name)?.unwrap_or_else(|| "logweir".into());
    if tag.len() > FORWARD_NAME_BYTES {
        return Err(node.error_at("tag", format!("is too long; the limit is {FORWARD_NAME_BYTES} bytes")));
    }
    Ok(ForwardSink {
        remote: remote(node)?,
        tag,
        require_ack: node.optional("require_ack", Node::boolean)?.unwrap_or(true),
        retain_metadata: node.optional("retain_metadata", Node::boolean)?.unwrap_or(false),
    })
}

pub fn http_sink(node: &Node) -> Result<HttpSink> {
    let url_node = node.required("url", URL_EXAMPLE)?;
    let url = Url::parse(url_node.name()?.trim()).ok_or_else(|| {
        url_node.error(format!(
            "is not an http or https URL; write it like {URL_EXAMPLE}, with special characters as %XX"
        ))
    })?;
    let no_settings = serde_json::json!({});
    let tls = match (tls(node)?, url.is_https) {
        (Some(tls), false) => return Err(tls.error("has no effect on an http:// URL; write https://")),
        (None, false) => None,
        (Some(tls), true) => Some(client_tls(&tls, &url.address)?),
        (None, true) => Some(
            client_tls(&Node::root(&no_settings), &url.address)
                .map_err(|error| url_node.error(error.problem))?,
        ),
    };
    let mut request =
        RequestHead { path_and_query: url.path_and_query, headers: HeaderMap::new(), password: url.password };
    request.headers.insert(HOST, url.host);
    request.headers.extend(url.authorization.map(|value| (AUTHORIZATION, value)));
    request.headers.extend(node.optional("headers", headers)?.unwrap_or_default());
    let compressions = [("none", None), ("gzip", Some(Compression::Gzip)), ("zstd", Some(Compression::Zstd))];
    let encodings = [("ndjson", Encoding::Ndjson), ("json_array", Encoding::JsonArray)];
    Ok(HttpSink {
        remote: Remote { address: url.address, tls, proxy: proxy(node)? },
        request,
        compression: node.optional("compression", |node| node.choice(&compressions))?.flatten(),
        encoding: node.optional("encoding", |node| node.choice(&encodings))?.unwrap_or(Encoding::Ndjson),
    })
}

fn proxy(sink: &Node) -> Result<Option<Proxy>> {
    let Some(node) = sink.get("proxy") else { return Ok(None) };
    // These are the spellings that HTTPS_PROXY comes in.
    let url = match node.text()?.trim() {
        "" => return Ok(None),
        text if text.contains("://") => Url::parse(text),
        text => Url::parse(&format!("http://{text}")),
    };
    match url {
        Some(Url { is_https: false, address, authorization, .. }) => {
            Ok(Some(Proxy { address, authorization }))
        }
        _ => Err(node.error(
            "is not an HTTP proxy's URL; write it like http://proxy.internal:3128, for an https receiver too",
        )),
    }
}

fn headers(node: &Node) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for key in node.entries()?.keys() {
        let name = HeaderName::try_from(key)
            .map_err(|_| node.error("a name here is not a header's; write each as `Name: value`"))?;
        if OWN_HEADERS.contains(&name.as_str()) {
            return Err(node.error_at(key, "the sink sets this header itself; remove it"));
        }
        let value = HeaderValue::try_from(node.required(key, "value")?.text()?.trim())
            .map_err(|_| node.error_at(key, "holds a line break or a control character; remove it"))?;
        headers.append(name, value);
    }
    Ok(headers)
}

fn address(node: &Node) -> Result<(String, u16)> {
    node.required("address", "127.0.0.1:9000")?.address()
}

/// A bare `tls:` must not pass for plain text.
fn tls<'a>(node: &Node<'a>) -> Result<Option<Node<'a>>> {
    match node.get("tls") {
        None if node.entries()?.contains_key("tls") => Err(node
            .error_at("tls", "is empty; give its files, or on a sink `tls: {}` to trust the system's roots")),
        tls => Ok(tls),
    }
}

fn client_tls(tls: &Node, address: &str) -> Result<ClientTls> {
    tls.allow_keys(&[TLS_KEYS, &["server_name"]])?;
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
    let name = tls.optional("server_name", Node::name)?.unwrap_or_else(|| host.to_owned());
    let has_identity = tls.get("crt_file").or(tls.get("key_file")).is_some();
    Ok(ClientTls {
        identity: has_identity.then(|| identity(tls)).transpose()?,
        ca_file: tls.optional("ca_file", Node::file_path)?,
        server_name: ServerName::try_from(name).map_err(|_| {
            tls.error("no certificate can be for this name; give a host's name as `tls.server_name`")
        })?,
    })
}

fn identity(tls: &Node) -> Result<Identity> {
    Ok(Identity {
        crt_file: tls.required("crt_file", "logweir.crt")?.file_path()?,
        key_file: tls.required("key_file", "logweir.key")?.file_path()?,
    })
}
