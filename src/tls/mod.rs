//! Turns `tls` settings into what rustls needs, reading the files that they name.

mod any_name;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use any_name::AnyNameVerifier;
use rustls::client::{WantsClientCert, WebPkiServerVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ConfigBuilder, ConfigSide, RootCertStore, ServerConfig, WantsVerifier, WantsVersions,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::config::{ClientTls, Identity, Pipeline, ServerTls, Sink, StoreTls, StoreUrl};

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot use the tls.{key} {path}: {problem}")]
    File { key: &'static str, path: PathBuf, problem: String },
    #[error(
        "this system trusts no certificates; install ca-certificates, or give the sink or store a tls.ca_file"
    )]
    NoSystemRoots,
}

/// Finds a missing or wrong file before anything is opened.
pub fn check(pipeline: &Pipeline) -> Result<(), TlsError> {
    let mut servers = pipeline.sources.iter().filter_map(|source| source.kind.listen()?.tls.as_ref());
    servers.try_for_each(|tls| acceptor(tls, &[]).map(drop))?;
    let store = pipeline.store.as_ref().and_then(|store| store.tls.as_ref());
    match store.map(|tls| connector(&tls.client)) {
        // Missing roots are an outage of the store, which holds up no event and which the worker explains.
        None | Some(Ok(_) | Err(TlsError::NoSystemRoots)) => check_sinks(pipeline.all_sinks()),
        Some(Err(error)) => Err(error),
    }
}

pub fn check_sinks<'a>(sinks: impl Iterator<Item = &'a Sink>) -> Result<(), TlsError> {
    sinks.filter_map(|sink| sink.kind.remote()?.tls.as_ref()).try_for_each(|tls| connector(tls).map(drop))
}

/// `alpn` names the protocols that a client may choose, the preferred one first.
pub fn acceptor(ServerTls { identity, ca_file }: &ServerTls, alpn: &[&str]) -> Result<TlsAcceptor, TlsError> {
    let clients = match ca_file {
        Some(path) => WebPkiClientVerifier::builder_with_provider(roots(path)?.into(), provider())
            .build()
            .map_err(|error| unusable("ca_file", path, error))?,
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let builder = with_usual_versions(ServerConfig::builder_with_provider(provider()))
        .with_client_cert_verifier(clients);
    let mut config = with_identity(identity, |chain, key| builder.with_single_cert(chain, key))?;
    // A sender that closed with a ticket unread would reset the connection, and lose its last lines.
    config.send_tls13_tickets = 0;
    config.alpn_protocols = alpn.iter().map(|&name| name.into()).collect();
    Ok(Arc::new(config).into())
}

pub fn connector(ClientTls { identity, ca_file, .. }: &ClientTls) -> Result<TlsConnector, TlsError> {
    let builder = with_usual_versions(ClientConfig::builder_with_provider(provider()))
        .with_root_certificates(ca_file.as_deref().map_or_else(system_roots, roots)?);
    finish_connector(builder, identity.as_ref())
}

/// The connector for the store's server at `host`, and the name to ask it for.
///
/// A cluster or a sentinel names servers by IP address, which certificates seldom have. So without a
/// `server_name`, a certificate may be for the server's own host or for any host in the URL.
pub fn store_connector(
    StoreTls { client, has_server_name }: &StoreTls,
    url: &StoreUrl,
    host: &str,
) -> Result<(TlsConnector, ServerName<'static>), TlsError> {
    if *has_server_name {
        return Ok((connector(client)?, client.server_name.clone()));
    }
    let name = |host: &str| ServerName::try_from(host.to_owned()).ok();
    let roots = client.ca_file.as_deref().map_or_else(system_roots, roots)?;
    let verifier = AnyNameVerifier {
        verifier: WebPkiServerVerifier::builder_with_provider(roots.into(), provider())
            .build()
            .map_err(|_| TlsError::NoSystemRoots)?,
        other_names: url.addresses.iter().filter_map(|address| name(&address.host)).collect(),
    };
    let builder = with_usual_versions(ClientConfig::builder_with_provider(provider()))
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let connector = finish_connector(builder, client.identity.as_ref())?;
    Ok((connector, name(host).unwrap_or_else(|| client.server_name.clone())))
}

fn finish_connector(
    builder: ConfigBuilder<ClientConfig, WantsClientCert>,
    identity: Option<&Identity>,
) -> Result<TlsConnector, TlsError> {
    let config = match identity {
        Some(identity) => with_identity(identity, |chain, key| builder.with_client_auth_cert(chain, key))?,
        None => builder.with_no_client_auth(),
    };
    Ok(Arc::new(config).into())
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is small and builds anywhere")]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn with_usual_versions<Side: ConfigSide>(
    builder: ConfigBuilder<Side, WantsVersions>,
) -> ConfigBuilder<Side, WantsVerifier> {
    builder.with_safe_default_protocol_versions().expect("ring has ciphers for TLS 1.2 and 1.3")
}

fn with_identity<Config>(
    Identity { crt_file, key_file }: &Identity,
    build: impl FnOnce(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>) -> Result<Config, rustls::Error>,
) -> Result<Config, TlsError> {
    let chain = certificates("crt_file", crt_file)?;
    // The parser's own error could quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(&read("key_file", key_file)?).map_err(|_| {
        unusable("key_file", key_file, "it holds no private key; give one as PEM, with no passphrase")
    })?;
    build(chain, key).map_err(|error| {
        let problem = format!("{error}; give the key of the first certificate in {}", crt_file.display());
        unusable("key_file", key_file, problem)
    })
}

fn roots(ca_file: &Path) -> Result<RootCertStore, TlsError> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates("ca_file", ca_file)? {
        roots.add(certificate).map_err(|error| unusable("ca_file", ca_file, error))?;
    }
    Ok(roots)
}

fn system_roots() -> Result<RootCertStore, TlsError> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() {
        return Err(TlsError::NoSystemRoots);
    }
    Ok(roots)
}

fn certificates(key: &'static str, path: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(key, path)?).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| unusable(key, path, "it holds no certificate, or a damaged one; give a PEM file"))
}

fn read(key: &'static str, path: &Path) -> Result<Vec<u8>, TlsError> {
    let bytes = std::fs::read(path).map_err(|error| unusable(key, path, error))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

fn unusable(key: &'static str, path: &Path, problem: impl ToString) -> TlsError {
    TlsError::File { key, path: path.into(), problem: problem.to_string() }
}
