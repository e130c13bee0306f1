//! Which words of a command are credentials, judging by the words before them.

use super::names::{self, Strength};
use super::values;
use std::ops::Range;

/// A credential within one word of a command.
pub struct Argument {
    pub range: Range<usize>,
    /// How surely the words before it say that it is one.
    pub strength: Strength,
}

/// What the previous word has announced.
#[derive(Clone, Copy, Default)]
enum Expected {
    #[default]
    Nothing,
    Secret(Strength),
    /// `user:password`, or a user alone.
    User,
    /// What follows `-p`, which most programs use for a port, a path or a package.
    PasswordOrOther,
    /// The name of a setting, as after `aws configure set`.
    SettingName,
}

/// Takes the words of one command, in order.
#[derive(Default)]
pub struct Arguments {
    expected: Expected,
    /// The short flag with which the program takes a password.
    password_flag: Option<&'static str>,
    has_user: bool,
    /// Its `-u` takes the ids of a user and a group.
    runs_container: bool,
    /// Its `-p` is known to take no password.
    has_other_p: bool,
    /// Set if a word has named a secret, whose value may follow `--value`.
    named: Option<Strength>,
}

impl Arguments {
    pub fn secret_in(&mut self, word: &str) -> Option<Argument> {
        let expected = std::mem::take(&mut self.expected);
        let may_be_value = matches!(expected, Expected::Secret(_)) && !word.starts_with("--");
        if word.starts_with('-') && !may_be_value {
            return self.read_flag(word);
        }
        let whole = |strength| Some(Argument { range: 0..word.len(), strength });
        match expected {
            Expected::Secret(strength) => whole(strength),
            Expected::User => self.password_after_user(word, 0),
            Expected::PasswordOrOther if self.may_be_password(word) => whole(Strength::Password),
            Expected::SettingName if !word.contains('=') => {
                self.named = names::strength(word);
                self.expected = self.named.map_or(Expected::Nothing, Expected::Secret);
                None
            }
            _ => {
                self.read_other(word);
                None
            }
        }
    }

    fn read_flag(&mut self, flag: &str) -> Option<Argument> {
        if let Some(password_flag) = self.password_flag
            && flag.starts_with(password_flag)
            && !matches!(flag, "-password" | "-pass")
        {
            if flag.len() > password_flag.len() {
                return Some(Argument {
                    range: password_flag.len()..flag.len(),
                    strength: Strength::Password,
                });
            }
            self.expected = Expected::Secret(Strength::Password);
            return None;
        }
        if flag.starts_with("--user=") {
            return self.password_after_user(flag, "--user=".len());
        }
        if let Some(value) = flag.strip_prefix("-p")
            && self.has_user
            && values::looks_like_password(value)
        {
            return Some(Argument { range: "-p".len()..flag.len(), strength: Strength::Password });
        }
        self.expected = match flag {
            "-u" | "-U" | "--user" | "--username" | "--proxy-user" => Expected::User,
            "-p" | "-P" if !self.has_other_p => Expected::PasswordOrOther,
            "--key" => Expected::Secret(Strength::Ambiguous),
            "--value" | "--body" => self.named.map_or(Expected::Nothing, Expected::Secret),
            // Our own switch, after which a server's command may begin.
            "--redact-secrets" => Expected::Nothing,
            _ if flag.starts_with("--no-") || flag.contains(['=', ' ']) => Expected::Nothing,
            _ => names::strength(flag).map_or(Expected::Nothing, Expected::Secret),
        };
        None
    }

    fn read_other(&mut self, word: &str) {
        let program = word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe");
        match program {
            "mysql" | "mysqldump" | "mysqladmin" | "mariadb" | "mongo" | "mongosh" | "mongodump"
            | "sshpass" | "login" | "7z" => self.password_flag = Some("-p"),
            "sqlcmd" | "zip" | "unzip" | "mosquitto_pub" | "mosquitto_sub" => self.password_flag = Some("-P"),
            "redis-cli" | "valkey-cli" => self.password_flag = Some("-a"),
            "ldapsearch" | "ldapadd" | "ldapmodify" => self.password_flag = Some("-w"),
            // It is the command that `sshpass` runs, and has a `-p` of its own.
            "ssh" => self.password_flag = None,
            "mkdir" | "cp" | "tsc" | "cargo" | "git" | "compose" | "pytest" => self.has_other_p = true,
            "curl" => self.runs_container = false,
            "docker" | "podman" => self.runs_container = true,
            "set" | "setx" | "setenv" | "ENV" => self.expected = Expected::SettingName,
            _ => self.named = self.named.max(names::strength(word)),
        }
    }

    /// The password of `user:password`, or the key of `KEY:`. The user begins at `start`.
    fn password_after_user(&mut self, word: &str, start: usize) -> Option<Argument> {
        // `python -u server.py` names no user.
        self.has_user |= !word.contains(['/', '\\']) && !word.ends_with(".py");
        let (user, password) = word[start..].split_once(':')?;
        let is_url_or_drive = password.starts_with("//") || (user.len() == 1 && password.starts_with('\\'));
        if self.runs_container || is_url_or_drive {
            return None;
        }
        let range = if password.is_empty() {
            start..start + user.len()
        } else {
            word.len() - password.len()..word.len()
        };
        Some(Argument { range, strength: Strength::Password })
    }

    fn may_be_password(&self, word: &str) -> bool {
        let is_port = word.bytes().all(|byte| byte.is_ascii_digit() || b":.,-".contains(&byte));
        let is_path =
            word.contains('/') && word.chars().all(|it| it.is_alphanumeric() || "/._-@:".contains(it));
        let is_port_or_path = is_port || is_path || word.starts_with(['.', '~']);
        let has_version = word.split_once('@').is_some_and(|(_, version)| version == "latest")
            || word.starts_with("python");
        !is_port_or_path && !has_version && (self.has_user || values::looks_secret(word))
    }
}
