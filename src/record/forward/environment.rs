//! The variables that lead a client to the proxy, and make it trust the proxy's certificates.

use crate::traffic::Address;
use crate::transport::trust::{self, Certificate};
use anyhow::Result;
use pem::{EncodeConfig, LineEnding, Pem};
use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};
use tempfile::TempDir;

/// Each of these names a file that a program trusts besides its own authorities.
const ADDING: [&str; 3] = ["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "DENO_CERT"];
/// And these, in place of them. The programs that an agent starts may connect to an opened host too.
const REPLACING: [&str; 5] =
    ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"];

const MODEL_HOSTS: [&str; 5] = [
    "api.anthropic.com",
    "api.openai.com",
    "chatgpt.com",
    "generativelanguage.googleapis.com",
    "cloudcode-pa.googleapis.com",
];
const MODEL_URL_VARIABLES: [&str; 3] = ["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"];

pub struct Environment {
    pub variables: Vec<(String, OsString)>,
    /// Holds the files of certificates, until this is dropped.
    _folder: TempDir,
}

impl Environment {
    pub fn new(
        proxy_url: &str,
        watches_loopback: bool,
        roots: &[Certificate],
        trusted_before: &UsersTrust,
    ) -> Result<Self> {
        // The user's own NO_PROXY could hide a server from us, or its authorization server, which is not
        // known yet. The proxy applies that list itself.
        let no_proxy = if watches_loopback { "" } else { "localhost,127.0.0.1,::1" };
        let mut variables = vec![("NODE_USE_ENV_PROXY".to_owned(), "1".into())];
        for (name, value) in [("HTTPS_PROXY", proxy_url), ("HTTP_PROXY", proxy_url), ("NO_PROXY", no_proxy)] {
            variables.push((name.to_owned(), value.into()));
            variables.push((name.to_lowercase(), value.into()));
        }

        let folder = TempDir::with_prefix("mcpsnoop-run-")?;
        let default_roots = trusted_before.default_roots();
        for (name, named) in &trusted_before.by_variable {
            let needs_default = REPLACING.contains(name) && named.is_empty();
            let trusted = if needs_default { &default_roots } else { named };
            // Codex reads SSL_CERT_FILE only if its own variable is not set.
            let is_unneeded = *name == "CODEX_CA_CERTIFICATE";
            // Without a trust store to copy, it would replace the authorities that `requests` brings along.
            let is_harmful = *name == "REQUESTS_CA_BUNDLE";
            if trusted.is_empty() && (is_unneeded || is_harmful) {
                continue;
            }
            let path = folder.path().join(name.to_lowercase()).with_extension("pem");
            fs::write(&path, to_pem(&[trusted, roots].concat()))?;
            variables.push(((*name).to_owned(), path.into()));
        }
        Ok(Self { variables, _folder: folder })
    }
}

/// What the client would trust without us.
pub struct UsersTrust {
    /// The certificates in the file that each variable names.
    by_variable: Vec<(&'static str, Vec<Certificate>)>,
    system: Vec<Certificate>,
}

impl UsersTrust {
    /// Call this before any thread is started.
    pub fn read() -> Self {
        let by_variable = ADDING.into_iter().chain(REPLACING).map(|name| (name, roots_in(name))).collect();
        Self { by_variable, system: system_roots() }
    }

    /// For a replacing variable that is not set. Programs fall back from one of those to another.
    fn default_roots(&self) -> Vec<Certificate> {
        let mut roots = Vec::new();
        for (name, named) in &self.by_variable {
            if REPLACING.contains(name) {
                roots.extend(named.iter().filter(|root| !self.system.contains(root)).cloned());
            }
        }
        roots.extend_from_slice(&self.system);
        roots
    }

    /// One odd certificate in a bundle must not cost us the others.
    pub fn into_usable_roots(self) -> Vec<Certificate> {
        let mut roots: Vec<_> = self.by_variable.into_iter().flat_map(|(_, named)| named).collect();
        roots.extend(self.system);
        roots.retain(|root| rustls::RootCertStore::empty().add(root.clone()).is_ok());
        roots
    }
}

/// The library reads the files that OpenSSL's variables name in place of the system's store. Many programs
/// ignore those variables, so it is asked once with them and once without.
fn system_roots() -> Vec<Certificate> {
    let mut roots = rustls_native_certs::load_native_certs().certs;
    let given = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| (name, env::var_os(name)));
    if given.iter().all(|(_, value)| value.is_none()) {
        return roots;
    }
    for (name, _) in &given {
        // SAFETY: no other thread has been started.
        unsafe { env::remove_var(name) };
    }
    let mut of_system = rustls_native_certs::load_native_certs().certs;
    for (name, value) in given {
        if let Some(value) = value {
            // SAFETY: as above.
            unsafe { env::set_var(name, value) };
        }
    }
    of_system.retain(|root| !roots.contains(root));
    roots.append(&mut of_system);
    roots
}

/// A file that cannot be read is of no use to the client either.
fn roots_in(variable: &str) -> Vec<Certificate> {
    let Some(path) = env::var_os(variable) else { return Vec::new() };
    trust::read_certificates(Path::new(&path)).unwrap_or_default()
}

fn to_pem(certificates: &[Certificate]) -> String {
    let blocks: Vec<_> = certificates.iter().map(|der| Pem::new("CERTIFICATE", der.to_vec())).collect();
    pem::encode_many_config(&blocks, EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// The hosts and ports of models' APIs. No server's metadata can have them opened.
pub fn model_hosts() -> Vec<(String, u16)> {
    let known = MODEL_HOSTS.map(|host| format!("https://{host}"));
    let configured = MODEL_URL_VARIABLES.iter().filter_map(|name| env::var(name).ok());
    let addresses = known.into_iter().chain(configured).filter_map(|url| Address::parse(&url));
    addresses.map(|address| (address.origin.host, address.origin.port)).collect()
}
