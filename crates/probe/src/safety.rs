//! Which tools may be called without being asked for by name.

use serde_json::Value;

use crate::cost;

const READING_VERBS: &[&str] = &[
    "get", "list", "read", "search", "find", "describe", "show", "lookup", "query", "fetch",
    "count", "view", "inspect", "check", "retrieve", "ping", "echo",
];

/// One thing that a name can suggest. Each field after the first is a list, separated by spaces.
struct Risk {
    topic: &'static str,
    /// Anywhere in a word, so that `deleteall` and `overwrite` count.
    stems: &'static str,
    words: &'static str,
    /// Also nouns, so they do not count after a reading verb: `get_commit` only reads.
    verbs: &'static str,
}

const RISKS: [Risk; 8] = [
    Risk {
        topic: "deletes something",
        stems: "delet destroy remov purge truncat uninstall terminat revok",
        words: "del rm rmdir drop dropdb erase wipe clear reset prune flush kill unlink cancel",
        verbs: "archive close discard trash",
    },
    Risk {
        topic: "writes something",
        stems: "write writing upsert upload",
        words: "create update insert modify edit append replace rename move save send put mkdir \
                alter mutate",
        verbs: "set add post patch push commit merge publish apply import copy transfer pay charge \
                refund submit approve assign enable disable toggle checkout sync mark",
    },
    Risk {
        topic: "runs something",
        stems: "exec",
        words: "run running eval evaluate spawn shell bash invoke launch restart reboot shutdown",
        verbs: "start stop trigger deploy install migrate command",
    },
    Risk { topic: "exports data", stems: "export", words: "dump download", verbs: "backup" },
    Risk { topic: "rotates a secret", stems: "rotat", words: "regenerate", verbs: "" },
    Risk {
        topic: "is for administrators",
        stems: "admin impersonat",
        words: "sudo superuser",
        verbs: "grant ban",
    },
    Risk {
        topic: "handles secrets",
        stems: "secret passw credential apikey privatekey",
        words: "token tokens key keys creds cookie cookies vault",
        verbs: "",
    },
    Risk {
        topic: "reads the environment",
        stems: "environ getenv printenv dotenv envvar",
        words: "env envs",
        verbs: "",
    },
];

/// Why `tool` is left alone unless a sidecar names it; `None` if it is safe to call.
pub(crate) fn reason_to_leave(tool: &Value) -> Option<String> {
    let words = words(tool["name"].as_str().unwrap_or_default());
    if let Some(risk) = RISKS.iter().find(|risk| risk.is_in(&words)) {
        return Some(format!("the name suggests that it {}", risk.topic));
    }
    let hint = |name: &str| tool["annotations"][name].as_bool();
    let reads = words.first().is_some_and(|word| READING_VERBS.contains(&word.as_str()));
    let reason = match (hint("readOnlyHint"), hint("destructiveHint")) {
        (Some(true), _) => return cost::reason_to_leave(tool, &words),
        (Some(false), _) => "it is marked as not read-only",
        (None, Some(true)) => "it is marked as destructive",
        (None, _) if reads => return cost::reason_to_leave(tool, &words),
        (None, _) => "neither its name nor its hints say that it only reads",
    };
    Some(reason.into())
}

impl Risk {
    fn is_in(&self, words: &[String]) -> bool {
        let mut is_object = false;
        words.iter().any(|word| {
            let has = |list: &str| list.split_whitespace().any(|listed| listed == word);
            let counts = self.stems.split_whitespace().any(|stem| word.contains(stem))
                || has(self.words)
                || (!is_object && has(self.verbs));
            is_object =
                (is_object || READING_VERBS.contains(&word.as_str())) && !has("and or then");
            counts
        })
    }
}

/// `getAPIKey`, `get-api-key` and `get.api_key` all have the same three words.
fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|c: char| !c.is_alphabetic()).filter(|run| !run.is_empty()) {
        let letters: Vec<char> = run.chars().collect();
        let mut word = String::new();
        for (index, letter) in letters.iter().enumerate() {
            let starts_word = index > 0
                && letter.is_uppercase()
                && (letters[index - 1].is_lowercase()
                    || letters.get(index + 1).is_some_and(|next| next.is_lowercase()));
            if starts_word {
                words.push(std::mem::take(&mut word));
            }
            word.extend(letter.to_lowercase());
        }
        words.push(word);
    }
    words
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reason(name: &str, annotations: Value) -> Option<String> {
        reason_to_leave(&json!({ "name": name, "annotations": annotations }))
    }

    #[test]
    fn a_risky_name_outweighs_any_hint() {
        for (name, topic) in [
            ("delete_user", "deletes something"),
            ("getAndDeleteAll", "deletes something"),
            ("DROP_TABLE", "deletes something"),
            ("get_or_create_user", "writes something"),
            ("fetch_and_merge", "writes something"),
            ("git_commit", "writes something"),
            ("overwritefile", "writes something"),
            ("browser_run_code", "runs something"),
            ("sql.execute", "runs something"),
            ("list_exports", "exports data"),
            ("rotate2fa", "rotates a secret"),
            ("get_admin_panel", "is for administrators"),
            ("getAPIKey", "handles secrets"),
            ("list_secrets", "handles secrets"),
            ("get-env", "reads the environment"),
            ("printEnv", "reads the environment"),
        ] {
            let expected = format!("the name suggests that it {topic}");
            assert_eq!(reason(name, json!({ "readOnlyHint": true })), Some(expected), "{name}");
        }
    }

    #[test]
    fn a_word_that_only_looks_risky_is_not() {
        for name in ["get_commit", "list_posts", "get_settings", "read_envelope", "getAddress"] {
            assert_eq!(reason(name, Value::Null), None, "{name}");
        }
    }

    #[test]
    fn hints_decide_for_other_names() {
        assert_eq!(reason("weather", json!({ "readOnlyHint": true })), None);
        assert_eq!(reason("get_weather", json!({ "title": "Weather" })), None);
        assert!(reason("weather", Value::Null).is_some());
        assert!(reason("getaway", Value::Null).is_some());
        assert!(reason("weather", json!({ "readOnlyHint": "true" })).is_some());
        assert!(reason("get_weather", json!({ "readOnlyHint": false })).is_some());
        assert!(reason("get_weather", json!({ "destructiveHint": true })).is_some());
    }
}
