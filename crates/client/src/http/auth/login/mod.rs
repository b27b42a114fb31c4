//! A user's login: the authorisation-code flow, the tokens that it leaves, and their refresh.

mod callback;
mod flow;
mod grant;
mod keyring;
mod registration;
mod saved;
mod session;
mod store;

pub use flow::{LoggedIn, LoggedOut, LoginChoice};
pub(in crate::http) use flow::{LoginFlow, log_out};
pub(in crate::http) use session::LoginSession;
pub use store::Logins;
