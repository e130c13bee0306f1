//! A command line without its credentials.

use super::arguments::Arguments;
use super::names::{self, Strength};
use super::{WITHHELD, random, shell, text, url, values};

pub fn withhold(command: &[String]) -> Vec<String> {
    let mut arguments = Arguments::default();
    let mut kept = Vec::with_capacity(command.len());
    let mut previous = "";
    for word in command {
        let is_script =
            matches!(previous, "-c" | "-lc" | "-ic" | "-lic" | "-ec" | "/c" | "/C") && word.contains(' ');
        kept.push(if is_script { withhold_script(word) } else { withhold_word(&mut arguments, word) });
        previous = word;
    }
    kept
}

fn withhold_script(script: &str) -> String {
    let mut arguments = Arguments::default();
    let mut kept = String::new();
    let mut copied_to = 0;
    for range in shell::words(script.as_bytes()) {
        let word = &script[range.clone()];
        let inside = shell::unquoted(word);
        kept += &script[copied_to..range.start + inside.start];
        copied_to = range.start + inside.end;
        kept += &withhold_word(&mut arguments, &word[inside]);
        if shell::ends_command(word) {
            arguments = Arguments::default();
        }
    }
    kept += &script[copied_to..];
    // It may be in another language than a shell's, where a value is not in the word of its name.
    text::withhold(&kept)
}

fn withhold_word(arguments: &mut Arguments, word: &str) -> String {
    if let Some(argument) = arguments.secret_in(word)
        && is_secret(argument.strength, &word[argument.range.clone()])
    {
        return [&word[..argument.range.start], WITHHELD, &word[argument.range.end..]].concat();
    }
    // One word is one value, even with spaces in it.
    if let Some((name, value)) = word.split_once('=')
        && strength_of_setting(name).is_some_and(|strength| is_secret(strength, value))
    {
        return format!("{name}={WITHHELD}");
    }
    if word.contains("://") && !word.contains(' ') {
        return url::withhold(word);
    }
    withhold_random(&text::withhold(word))
}

fn is_secret(strength: Strength, value: &str) -> bool {
    !value.is_empty() && (strength > Strength::Hint || values::is_secret(strength, value))
}

fn strength_of_setting(name: &str) -> Option<Strength> {
    let is_name = name.chars().all(|character| character.is_alphanumeric() || "-_.".contains(character));
    match name {
        "--key" => Some(Strength::Ambiguous),
        _ if is_name && name != "PWD" => names::strength(name),
        _ => None,
    }
}

/// Withholds the random strings that are no part of a path, since temporary folders have such names.
fn withhold_random(word: &str) -> String {
    let mut kept = word.to_owned();
    // From the end, so that the earlier ranges stay valid.
    for range in random::find(word.as_bytes()).into_iter().rev() {
        let is_in_path = word[..range.start].ends_with(['/', '\\', '.'])
            || word[range.end..].starts_with(['/', '\\', '.']);
        if !is_in_path {
            kept.replace_range(range, WITHHELD);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    fn withheld(line: &str) -> String {
        let command = shell_words::split(line).unwrap();
        super::withhold(&command).join(" ")
    }

    #[test]
    fn credentials_go_and_the_rest_stays() {
        assert_eq!(
            withheld("docker run -e 'API_KEY=a b' -e GITHUB_TOKEN img --token x --secret=y --no-auth /data"),
            "docker run -e API_KEY=[redacted] -e GITHUB_TOKEN img \
             --token [redacted] --secret=[redacted] --no-auth /data"
        );
        assert_eq!(
            withheld("sh -c 'TOKEN=x serve --token-file f' --header 'X-Api-Key: k3y-k3y'"),
            "sh -c TOKEN=[redacted] serve --token-file f --header X-Api-Key: [redacted]"
        );
    }

    #[test]
    fn a_credential_is_known_by_the_words_before_it() {
        for line in [
            "npx mcp-remote --header 'Authorization: ApiKey §'",
            "curl -u §: https://tides.test",
            "server --user kim:§",
            "db-server -u kim -p §",
            "mysql -p§ tides",
            "redis-cli -a §",
            "docker run tides curl -u kim:§",
            "login -password §",
            "cmd /c 'server --token §'",
            "sh -c 'aws configure set aws_secret_access_key § && server'",
            "sh -c 'PGPASSWORD=§ server'",
            "server postgres://kim:§@db/tides",
        ] {
            for password in ["letmein", "Eb(b#/7<w"] {
                let expected = shell_words::split(&line.replace('§', "[redacted]")).unwrap().join(" ");
                let mut command = shell_words::split(line).unwrap();
                for word in &mut command {
                    *word = word.replace('§', password);
                }
                assert_eq!(super::withhold(&command).join(" "), expected);
            }
        }
    }

    #[test]
    fn a_random_word_goes_unless_it_is_part_of_a_path() {
        let line = "server § ID=§ https://tides.test/§/mcp /tmp/§/data".replace('§', &"Zq7".repeat(6));
        let (_, path) = line.rsplit_once(' ').unwrap();
        assert_eq!(
            withheld(&line),
            format!("server [redacted] ID=[redacted] https://tides.test/[redacted]/mcp {path}")
        );
    }

    #[test]
    fn ports_packages_and_users_stay() {
        for line in [
            "docker run -u 1000:1000 -p 8080:80 tides",
            "python -u server.py -p fast",
            "npx -p @tides/server -p tide-mcp@latest tides",
            "server -u https://tides.test -p 3000",
        ] {
            assert_eq!(withheld(line), line);
        }
    }
}
