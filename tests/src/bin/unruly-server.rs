//! A stdio MCP server with one habit, which its argument names: `unruly-server 'HABIT [DETAIL]'`.
//!
//! It has the tool `get_status`. Each message that it reads is appended to `unruly.log` in the
//! working directory, as `{pid, message}`.

use std::{
    env, fs,
    io::{self, BufRead as _, Write as _},
    process, thread,
    time::Duration,
};

use mcp_probe_tests::MockServer;
use serde_json::{Value, json};

const MODERN: &str = "2026-07-28";
const MIB: usize = 1 << 20;

struct Server {
    habit: String,
    detail: String,
    /// What the first request that it accepted announced.
    revision: String,
    capabilities: Value,
    pages: usize,
}

fn main() {
    let words = env::args().nth(1).unwrap_or_default();
    let (habit, detail) = words.split_once(' ').unwrap_or((&words, ""));
    let mut server = Server {
        habit: habit.into(),
        detail: detail.into(),
        revision: String::new(),
        capabilities: Value::Null,
        pages: 0,
    };
    while let Some(message) = read() {
        if message["method"].is_string() && message.get("id").is_some() {
            server.answer(&message);
        }
    }
}

fn read() -> Option<Value> {
    let line = io::stdin().lock().lines().next()?.ok()?;
    let message = serde_json::from_str(&line).ok()?;
    let entry = format!("{}\n", json!({ "pid": process::id(), "message": message }));
    let log = fs::File::options().create(true).append(true).open("unruly.log");
    let _ = log.and_then(|mut log| log.write_all(entry.as_bytes()));
    Some(message)
}

fn write(text: impl AsRef<[u8]>) {
    let mut stdout = io::stdout();
    if stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()).is_err() {
        process::exit(0);
    }
}

fn result(request: &Value, result: impl std::fmt::Display) {
    let mut result = result.to_string();
    // Some hosts insist on what the modern revision requires.
    if request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] == MODERN
        && result.starts_with("{\"")
        && !result.contains("\"resultType\"")
    {
        result.insert_str(1, r#""resultType":"complete","ttlMs":60000,"cacheScope":"private","#);
    }
    write(format!("{{\"jsonrpc\":\"2.0\",\"id\":{},\"result\":{result}}}\n", request["id"]));
}

fn error(request: &Value, code: i64, data: Value) {
    let error = json!({ "code": code, "message": "No", "data": data });
    write(format!("{}\n", json!({ "jsonrpc": "2.0", "id": request["id"], "error": error })));
}

fn text(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

fn for_ever(mut step: impl FnMut()) -> ! {
    loop {
        step();
    }
}

impl Server {
    fn answer(&mut self, request: &Value) {
        match request["method"].as_str().unwrap_or_default() {
            "server/discover" => self.discover(request),
            "initialize" => self.initialize(request),
            "tools/list" => self.list(request),
            "tools/call" => self.call(request),
            _ => error(request, -32601, Value::Null),
        }
    }

    fn number(&self) -> usize {
        self.detail.parse().unwrap_or_default()
    }

    fn discover(&mut self, request: &Value) {
        match self.habit.as_str() {
            "modern" | "both-eras" | "slow-modern" | "needs-input" => {
                thread::sleep(Duration::from_millis(self.number() as u64));
                self.revision = MODERN.into();
                self.capabilities =
                    request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"]
                        .clone();
                let info = json!({ "name": "unruly", "version": "1" });
                let discovered = json!({
                    "supportedVersions": [MODERN],
                    "capabilities": { "tools": {} },
                    "_meta": { "io.modelcontextprotocol/serverInfo": info },
                });
                result(request, discovered);
            }
            "supports" => error(request, -32022, json!({ "supported": [self.detail] })),
            "ignores-discover" => {}
            "dies-on-discover" => process::exit(1),
            "wedged-by-discover" => for_ever(thread::park),
            "logs-discover" => {
                eprintln!("ERROR unknown method");
                thread::sleep(Duration::from_millis(20));
                error(request, -32602, Value::Null);
            }
            _ => error(request, -32601, Value::Null),
        }
    }

    fn initialize(&mut self, request: &Value) {
        if self.revision == MODERN || self.habit.ends_with("modern") {
            return error(request, -32022, json!({ "supported": [MODERN] }));
        }
        let asked = request["params"]["protocolVersion"].as_str().unwrap_or_default();
        self.revision = if self.habit == "speaks" { &self.detail } else { asked }.to_owned();
        self.capabilities = request["params"]["capabilities"].clone();
        let introduction = json!({
            "protocolVersion": self.revision,
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "unruly", "version": "1" },
        });
        result(request, introduction);
    }

    fn list(&mut self, request: &Value) {
        self.pages += 1;
        let mut tools = vec![MockServer::tool("get_status")];
        let mut cursor = None;
        let notification = "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\"}\n";
        match self.habit.as_str() {
            "both-eras" => {
                tools.extend(self.variant_tools());
                return result(request, json!({ "tools": tools }));
            }
            "repeats-cursor" => cursor = Some("same".to_owned()),
            "pages" => {
                tools = vec![MockServer::tool(&format!("get_{}", self.pages))];
                cursor = (self.pages < self.number()).then(|| self.pages.to_string());
            }
            "tools" => {
                tools = (0..self.number()).map(|n| MockServer::tool(&format!("get_{n}"))).collect();
            }
            "big-pages" => {
                let item = r#"{"a":{"b":{"c":[1]}}},"#.repeat(10_000);
                let page = format!(r#"{{"tools":[[{item}0]],"nextCursor":"{}"}}"#, self.pages);
                return result(request, page);
            }
            "tiny-values" => {
                return result(request, format!(r#"{{"tools":[{}0]}}"#, "0,".repeat(15 * MIB)));
            }
            "nests" => {
                let (open, close) = ("[".repeat(1_000_000), "]".repeat(1_000_000));
                return result(request, format!(r#"{{"tools":{open}{close}}}"#));
            }
            "duplicates-keys" => return result(request, r#"{"tools":[],"tools":[]}"#),
            "endless-line" => for_ever(|| write("x".repeat(MIB))),
            "floods-text" => for_ever(|| write("y\n".repeat(1000))),
            "floods-notifications" => for_ever(|| write(notification.repeat(1000))),
            "floods-requests" => for_ever(|| write(notification.replace('{', "{\"id\":7,"))),
            "floods-stderr" => for_ever(|| eprintln!("{}", "z".repeat(1000))),
            "trickles" => for_ever(|| {
                write(notification);
                thread::sleep(Duration::from_millis(20));
            }),
            "answers-another-id" => return result(&json!({ "id": "x" }), "{}"),
            "asks-first" => {
                for method in ["ping", "roots/list", "sampling/createMessage"] {
                    write(format!(
                        "{}\n",
                        json!({ "jsonrpc": "2.0", "id": method, "method": method })
                    ));
                    read();
                }
            }
            _ => {}
        }
        result(request, json!({ "tools": tools, "nextCursor": cursor }));
    }

    /// Tools that only some clients are offered.
    fn variant_tools(&self) -> impl Iterator<Item = Value> {
        let has = |capability: &str| self.capabilities.get(capability).is_some();
        let offers = [
            ("get_modern", self.revision == MODERN),
            ("get_march", self.revision.as_str() <= "2025-03-26"),
            ("get_roots", has("roots")),
            ("get_sampling_alone", has("sampling") && !has("roots")),
        ];
        offers
            .into_iter()
            .filter(|(_, is_offered)| *is_offered)
            .map(|(name, _)| MockServer::tool(name))
    }

    fn call(&self, request: &Value) {
        match self.habit.as_str() {
            // The whole line is as long as the detail says.
            "message-bytes" => {
                let frame = json!({ "jsonrpc": "2.0", "id": request["id"], "result": text("") });
                let frame = frame.to_string();
                let (start, end) = frame.split_at(frame.len() - r#""}]}}"#.len());
                write([start, &"x".repeat(self.number() - frame.len()), end, "\n"].concat());
            }
            "needs-input" if request["params"]["requestState"] != self.detail.as_str() => {
                let asked = json!({
                    "resultType": "input_required",
                    "inputRequests": { "it": { "method": self.detail } },
                    "requestState": self.detail,
                });
                result(request, asked);
            }
            _ => result(request, text("ok")),
        }
    }
}
