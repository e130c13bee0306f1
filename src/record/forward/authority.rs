//! A certificate authority for one run. Its key is never written anywhere.

use crate::transport::trust::{self, Certificate};
use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use std::time::{Duration, SystemTime};

/// Allows for clocks that differ.
const BACKDATING: Duration = Duration::from_hours(24);
/// A client may run for weeks. Apple's systems refuse much more than this.
const LIFETIME: Duration = Duration::from_hours(365 * 24);

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Result<Self> {
        // Under a `run` within a `run`, clients would confuse two authorities of one name.
        let mut params = params_named(&format!("mcpsnoop run {}", std::process::id()), Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    pub fn certificate(&self) -> Certificate {
        self.0.der().clone()
    }

    /// The settings with which to act as the server `name`, which is a host name or an IP address.
    pub fn server_config(&self, name: &str) -> Result<ServerConfig> {
        let mut params = params_named("mcpsnoop", vec![name.to_owned()])?;
        // Python checks all of these strictly.
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.0)?;

        let builder =
            ServerConfig::builder_with_provider(trust::crypto()).with_safe_default_protocol_versions()?;
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let mut config =
            builder.with_no_client_auth().with_single_cert(vec![certificate.der().clone()], key.into())?;
        // Each connection has settings of its own, so no session could be resumed.
        config.send_tls13_tickets = 0;
        Ok(config)
    }
}

fn params_named(common_name: &str, hosts: Vec<String>) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.not_before = (SystemTime::now() - BACKDATING).into();
    params.not_after = (SystemTime::now() + LIFETIME).into();
    Ok(params)
}
