//! The first steps of a sign-in, in which the client finds out where to go.

use crate::analysis::check::causes::http::cors;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::HttpExchange;
use crate::analysis::check::mechanisms::sign_in::{SignIn, Step, StepKind, challenge_parameter};
use crate::analysis::check::quote::quoted;
use crate::json::Json;
use crate::protocol::url;
use crate::text;

/// What is wrong with the metadata, or with how the client looked for it.
pub fn of_faults(sign_in: &SignIn<'_>, refused: Option<&HttpExchange<'_>>) -> Option<Diagnosis> {
    let last = sign_in.steps.iter().rfind(|step| step.kind <= StepKind::ServerMetadata)?;
    if last.has_succeeded()
        && let Some(diagnosis) = cors::of_blocked(&last.exchange)
    {
        return Some(diagnosis);
    }
    if let Some(metadata) = sign_in.last_good(StepKind::ServerMetadata) {
        let resource = sign_in.last_good(StepKind::ResourceMetadata).and_then(of_resource_metadata);
        return resource.or_else(|| of_server_metadata(sign_in, metadata));
    }
    let Some(resource) = sign_in.last_good(StepKind::ResourceMetadata) else {
        return Some(of_missing_resource_metadata(sign_in, refused));
    };
    if let Some(diagnosis) = of_resource_metadata(resource) {
        return Some(diagnosis);
    }
    if !sign_in.steps.iter().any(|step| step.kind == StepKind::ServerMetadata) {
        return None;
    }
    let issuer = first_issuer(resource)?;
    let on_issuer = |step: &&Step<'_>| step.exchange.origin() == url::origin(&issuer);
    let Some(tried) = sign_in.steps_of(StepKind::ServerMetadata).rfind(on_issuer) else {
        let why = format!(
            "The metadata names the authorization server {}, but the client looked for that on the MCP \
             server's own host.",
            quoted(&issuer)
        );
        return Some(Diagnosis::client(why, "Have the client use `authorization_servers`, or upgrade it."));
    };
    let issuer_path = url::path(&issuer).trim_end_matches('/');
    if !sign_in.steps_of(StepKind::ServerMetadata).any(|step| step.exchange.path().contains(issuer_path)) {
        let why = format!(
            "The client dropped the path of the issuer {} when it looked for that server's metadata.",
            quoted(&issuer)
        );
        return Some(Diagnosis::client(
            why,
            "Put the issuer's path after `/.well-known/oauth-authorization-server`, as RFC 8414 says.",
        ));
    }
    Some(of_unserved(tried))
}

/// The metadata is sound, and nothing followed it.
pub fn of_silence(sign_in: &SignIn<'_>) -> Option<Diagnosis> {
    let last = sign_in.steps.iter().rfind(|step| step.has_succeeded())?;
    let next = sign_in.advertised("token_endpoint").or_else(|| first_issuer(last)).unwrap_or_default();
    if !last.exchange.is_behind_reverse_proxy() {
        return Some(of_direct_silence(last, &next));
    }
    if url::origin(&next) != url::origin(target_of(last)) {
        return Some(Diagnosis::client(
            format!(
                "The sign-in went on at {}, which is not recorded, and the client never came back with a \
                 token.",
                quoted(url::origin(&next).unwrap_or_default())
            ),
            "Finish it in the browser. An SDK client refuses the URL of `mcpsnoop http` without \
             `--rewrite-resource`; `mcpsnoop run` needs no such flag, and records the whole sign-in.",
        ));
    }
    Some(Diagnosis::client(
        format!(
            "The client read {}, and then never registered or opened the authorization page.",
            last.kind.name()
        ),
        "Start the client's sign-in for this server. An SDK client refuses the URL of `mcpsnoop http` without \
         `--rewrite-resource`; `mcpsnoop run` needs no such flag.",
    ))
}

/// The same where the client's requests to every host are seen, though those of its browser may not be.
fn of_direct_silence(last: &Step<'_>, next: &str) -> Diagnosis {
    let host = quoted(url::origin(next).unwrap_or(next));
    if last.kind == StepKind::ResourceMetadata {
        return Diagnosis::client(
            format!(
                "The client read {}, and then sent nothing to its authorization server, {host}.",
                last.kind.name()
            ),
            "Start the client's sign-in for this server, and see that it can reach that host.",
        );
    }
    Diagnosis::client(
        format!(
            "The client read {}, and then never asked {host} for a token: it did not start the sign-in, or the \
             user never finished it in the browser.",
            last.kind.name()
        ),
        "Start the client's sign-in for this server, and finish it in the browser.",
    )
}

/// For a later step that got 404 or 405.
pub fn of_wrong_endpoint(
    sign_in: &SignIn<'_>,
    step: &Step<'_>,
    refused: Option<&HttpExchange<'_>>,
) -> Option<Diagnosis> {
    let field = match step.kind {
        StepKind::Registration => "registration_endpoint",
        StepKind::Authorization => "authorization_endpoint",
        _ => "token_endpoint",
    };
    let path = text::excerpt(step.exchange.path(), 100);
    let Some(advertised) = sign_in.advertised(field) else {
        let has_looked = sign_in.steps_of(StepKind::ServerMetadata).next().is_some();
        if has_looked && let Some(mut diagnosis) = of_faults(sign_in, refused) {
            diagnosis.why += &format!(" The client then guessed {path}.");
            return Some(diagnosis);
        }
        let why = format!(
            "The client guessed {path} on the MCP server's host, without discovering the authorization \
             server's metadata."
        );
        return Some(Diagnosis::client(
            why,
            "Have the client follow the challenge's `resource_metadata`, or upgrade it.",
        ));
    };
    if url::path(&advertised) == step.exchange.path() && url::origin(&advertised) == step.exchange.origin() {
        let why = format!("The metadata advertises {path} as its `{field}`, but nothing serves that path.");
        return Some(Diagnosis::server(why, "Advertise the public URL, with any prefix, or add the route."));
    }
    let why = format!(
        "The client used the default path {path}, and ignored the metadata's `{field}`, {}.",
        quoted(&advertised)
    );
    Some(Diagnosis::client(why, "Use the endpoints from the metadata, for a refresh too."))
}

fn of_missing_resource_metadata(sign_in: &SignIn<'_>, refused: Option<&HttpExchange<'_>>) -> Diagnosis {
    let announced = refused.and_then(|refused| challenge_parameter(refused, "resource_metadata"));
    if let Some(announced) = announced {
        let Some(step) = sign_in.steps.iter().find(|step| step.exchange.path() == url::path(announced))
        else {
            let why = format!(
                "The client ignored the challenge's `resource_metadata`, {}, and looked only at other \
                 well-known paths.",
                quoted(announced)
            );
            return Diagnosis::client(
                why,
                "Have the client follow that URL, or serve the metadata at the paths that it tries too.",
            );
        };
        return of_unserved(step);
    }
    let mut diagnosis = of_unserved(&sign_in.steps[0]);
    if refused.is_some() {
        diagnosis.why += " The 401 has no WWW-Authenticate header with `resource_metadata` either.";
    }
    diagnosis
}

fn of_unserved(step: &Step<'_>) -> Diagnosis {
    let host = url::origin(&step.exchange.request.url).unwrap_or_default();
    let address = format!("{host}{}", step.exchange.path());
    let address = text::excerpt(&address, 200);
    let problem = match step.exchange.status {
        Some(200) => "answers with something other than JSON, such as a web app's HTML page".to_owned(),
        Some(401 | 403) => "itself requires credentials".to_owned(),
        Some(status) => format!("is not served ({status})"),
        None => "never answers".to_owned(),
    };
    Diagnosis::server(
        format!("The OAuth discovery stopped at {}: {address} {problem}.", step.kind.name()),
        "Serve it there as JSON, to anyone, and route /.well-known through any gateway. If the server takes \
         a fixed key, configure that in the client.",
    )
}

fn of_resource_metadata(metadata: &Step<'_>) -> Option<Diagnosis> {
    let target = target_of(metadata);
    let Some(resource) = metadata.document()?.str_at(&["resource"]) else {
        let why = "The protected resource metadata has no string as its `resource`.";
        return Some(Diagnosis::server(why, "Set it to the server's public URL."));
    };
    let endpoint = url::path(target).trim_end_matches('/');
    let is_within =
        format!("{endpoint}/").starts_with(&format!("{}/", url::path(&resource).trim_end_matches('/')));
    let is_longer = url::path(&resource).len() > url::path(target).len().max(1);
    if url::origin(&resource) != url::origin(target) || !is_within || is_longer {
        return Some(Diagnosis::server(
            format!(
                "The metadata's `resource` is {}, which does not match the server's URL {}, so clients \
                 refuse it.",
                quoted(&resource),
                quoted(target)
            ),
            "Set it to the exact public URL: scheme, host, path and trailing slash.",
        ));
    }
    if first_issuer(metadata).is_none() {
        let why = "The protected resource metadata has no list of `authorization_servers`.";
        return Some(Diagnosis::server(why, "List the issuer's URL there."));
    }
    None
}

fn of_server_metadata(sign_in: &SignIn<'_>, metadata: &Step<'_>) -> Option<Diagnosis> {
    const REQUIRED: [&str; 4] =
        ["issuer", "authorization_endpoint", "token_endpoint", "response_types_supported"];

    let document = metadata.document()?;
    let null = document.members().find(|(_, value)| *value == Json::NULL).map(|(name, _)| name);
    if let Some(name) = REQUIRED.into_iter().find(|name| document.get(name).is_none()).or(null.as_deref()) {
        let why = format!(
            "The authorization server's metadata has no value for `{}`, so clients reject it.",
            text::excerpt(name, 60)
        );
        return Some(Diagnosis::server(
            why,
            "Fill in the required fields, and leave out those that are null.",
        ));
    }
    let issuer = metadata.answered("issuer")?;
    if let Some(expected) = sign_in.last_good(StepKind::ResourceMetadata).and_then(first_issuer)
        && expected != issuer
    {
        let why = format!(
            "The metadata's `issuer` is {}, which does not match {} in `authorization_servers`, so clients \
             refuse it.",
            quoted(&issuer),
            quoted(&expected)
        );
        return Some(Diagnosis::server(why, "Make the two equal, to the trailing slash."));
    }
    let takes_documents = document.get("client_id_metadata_document_supported").is_some_and(Json::is_true);
    if metadata.answered("registration_endpoint").is_none() && !takes_documents {
        return Some(Diagnosis::server(
            "The authorization server has no `registration_endpoint`, so a client that has no id yet cannot \
             get one by dynamic client registration.",
            "Offer registration, or register a client by hand and put its id in the client's config.",
        ));
    }
    if !metadata.answered("code_challenge_methods_supported").is_some_and(|methods| methods.contains("S256"))
    {
        let why = "The metadata does not list S256 in `code_challenge_methods_supported`, and clients must \
                   not go on without PKCE.";
        return Some(Diagnosis::server(why, "Support PKCE, and advertise it."));
    }
    let endpoint = metadata.answered("authorization_endpoint")?;
    let is_internal = ["localhost", "0.0.0.0", "127.0.0.1"].iter().any(|host| endpoint.contains(host))
        || !endpoint.starts_with("https:");
    if is_internal && url::origin(&endpoint) != metadata.exchange.origin() {
        let why = format!(
            "The metadata advertises {}, an internal or plain-http address in place of the public URL.",
            quoted(&endpoint)
        );
        return Some(Diagnosis::server(
            why,
            "Give the server its public base URL, or have it trust the X-Forwarded headers.",
        ));
    }
    None
}

fn first_issuer(resource_metadata: &Step<'_>) -> Option<String> {
    let issuers = resource_metadata.document()?.get("authorization_servers")?;
    Some(issuers.elements().next()?.as_str()?.into_owned())
}

fn target_of<'a>(step: &Step<'a>) -> &'a str {
    step.exchange.session.start.target.as_deref().unwrap_or_default()
}
