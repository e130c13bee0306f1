//! Why an HTTP request was refused, or its stream came to nothing.

pub mod cors;
mod credentials;
mod difference;
pub mod disguised;
mod endpoint;
mod flaw;
mod gateway;
pub mod network;
mod oauth;
mod recurrence;
mod redirect;
mod session;
mod status;
pub mod streams;

pub use endpoint::of_web_page;
pub use oauth::{
    has_only_found_sign_in, has_only_signed_in, of_discovery, of_refused_token, of_sign_in, offers_oauth,
    was_only_about_sign_in,
};

use super::complaint::Complaint;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::HttpExchange;
use crate::analysis::check::mechanisms::last_words::{self, Occasion};
use crate::analysis::check::mechanisms::sign_in::StepKind;
use crate::analysis::check::mechanisms::speaker::{self, Speaker};

/// For a status from 300 up.
pub fn of_refusal(exchange: &HttpExchange<'_>) -> Option<Diagnosis> {
    let status = exchange.status?;
    let speaker = speaker::of(exchange);
    if speaker == Speaker::Proxy {
        return Some(gateway::of_own_proxy(exchange));
    }
    if StepKind::of(exchange.session, &exchange.session[exchange.id]).is_some() {
        return of_sign_in(exchange.evidence, None);
    }
    if exchange.request.method == "OPTIONS" {
        return Some(cors::of_refused_preflight(exchange));
    }
    if status < 400 {
        return redirect::of_unfollowed(exchange);
    }
    if let Some(diagnosis) = endpoint::of_lost_prefix(exchange) {
        return Some(diagnosis);
    }
    if let Speaker::Gateway(name) = speaker
        && let Some(diagnosis) = gateway::of(exchange, name)
    {
        return Some(diagnosis);
    }
    let complaint = Complaint(speaker::gist(exchange));
    let has_challenge = exchange.response_header("www-authenticate").is_some();
    let wants_more = status == 403 && (has_challenge || complaint.0.contains("scope"));
    if status == 401 || wants_more {
        return credentials::of(exchange);
    }
    if let Some(diagnosis) = disguised::of_refusal(exchange, &complaint) {
        return Some(diagnosis);
    }
    if let Some(diagnosis) = session::of(exchange, &complaint) {
        return Some(diagnosis);
    }

    if status == 413 {
        return status::of(exchange, &complaint);
    }

    let occasion = if status < 500 { Occasion::Refusal } else { Occasion::Running };
    let guess = match last_words::meaning_in(exchange.session, &exchange.response_text(), occasion) {
        Some(meaning) if !meaning.is_guess => return Some(meaning.diagnosis),
        other => other.map(|meaning| meaning.diagnosis),
    };
    of_unexplained(exchange, speaker, &complaint).or(guess).or_else(|| status::of_opening(exchange, speaker))
}

/// For a refusal whose body says nothing of use. The strongest evidence comes first.
fn of_unexplained(exchange: &HttpExchange<'_>, speaker: Speaker, complaint: &Complaint) -> Option<Diagnosis> {
    endpoint::of(exchange, speaker)
        .or_else(|| status::of(exchange, complaint))
        .or_else(|| difference::of(exchange))
        .or_else(|| recurrence::of(exchange))
        .or_else(|| status::of_message_kind(exchange))
        .or_else(|| credentials::of_forbidden(exchange))
}
