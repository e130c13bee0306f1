//! Which servers' certificates are trusted.

use crate::files::encoding;
use anyhow::{Context, Result, ensure};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use std::path::Path;
use std::sync::Arc;

pub type Certificate = CertificateDer<'static>;

pub fn crypto() -> Arc<CryptoProvider> {
    #[allow(
        deprecated,
        reason = "ring builds everywhere with a C compiler alone; the notice is about post-quantum key exchange"
    )]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Trusts the system's certificate authorities, and `extra_roots`.
pub fn client_config(extra_roots: Vec<Certificate>) -> Result<ClientConfig> {
    let builder = ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
    // On a machine that has no trust store, plain HTTP and the extra roots must still work.
    let Ok(verifier) = Verifier::new_with_extra_roots(extra_roots.clone(), crypto()) else {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(extra_roots);
        return Ok(builder.with_root_certificates(roots).with_no_client_auth());
    };
    // rustls calls any verifier but its own dangerous. This one makes the platform's full checks.
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

/// The certificates of `--ca`, if that was given.
pub fn given_roots(ca_file: Option<&Path>) -> Result<Vec<Certificate>> {
    let Some(file) = ca_file else { return Ok(Vec::new()) };
    let roots = read_certificates(file).with_context(|| format!("--ca {}", file.display()))?;
    for root in &roots {
        RootCertStore::empty().add(root.clone()).with_context(|| format!("--ca {}", file.display()))?;
    }
    Ok(roots)
}

pub fn read_certificates(file: &Path) -> Result<Vec<Certificate>> {
    let text = encoding::read(file)?;
    let certificates = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    ensure!(!certificates.is_empty(), "it holds no PEM certificate");
    Ok(certificates)
}
