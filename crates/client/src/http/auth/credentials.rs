//! How a client proves who it is.

/// A client that is registered with the server's authorisation server.
#[derive(Clone)]
pub struct ClientCredentials {
    pub client_id: String,
    pub proof: ClientProof,
    /// Space-separated. By default, what the server's 401 or its metadata names.
    pub scope: Option<String>,
    /// The only authorisation server that may see the proof. By default, the one the server names.
    pub issuer: Option<String>,
}

#[derive(Clone)]
pub enum ClientProof {
    Secret(String),
    /// `private_key_jwt`. The algorithm, such as `ES256`, defaults to the usual one for the key.
    PrivateKey {
        pem: String,
        algorithm: Option<String>,
    },
}
