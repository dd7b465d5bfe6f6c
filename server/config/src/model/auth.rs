use std::{fmt, path::PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Auth {
    /// `None` turns the `digest` scheme off.
    pub digest: Option<DigestAlgorithm>,
    /// Each is `user:base64(hash("user:password"))`.
    pub super_digests: Vec<Secret>,
    /// Holds the files `username` and `password` of a user who is super by digest and by SASL.
    pub super_user_dir: Option<PathBuf>,
    pub sasl: Sasl,
    /// Whether ACLs may name the `x509` scheme.
    pub x509_acls: bool,
    /// The certificate subject that is super.
    pub x509_super_user: Option<String>,
    /// A connection needs an identity of one of these schemes, if there are any.
    pub required: Vec<Scheme>,
}

impl Default for Auth {
    fn default() -> Self {
        Self {
            digest: Some(DigestAlgorithm::Sha1),
            super_digests: Vec::new(),
            super_user_dir: None,
            sasl: Sasl::default(),
            x509_acls: false,
            x509_super_user: None,
            required: Vec::new(),
        }
    }
}

impl Auth {
    /// Whether ACLs may name `scheme`.
    pub fn provides(&self, scheme: Scheme) -> bool {
        match scheme {
            Scheme::Digest => self.digest.is_some(),
            Scheme::Ip => true,
            Scheme::Sasl => self.sasl.acls,
            Scheme::X509 => self.x509_acls,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sasl {
    /// Whether ACLs may name the `sasl` scheme.
    pub acls: bool,
    pub jaas_file: Option<PathBuf>,
    /// The JAAS section, which must then exist. `None` takes `Server` if the file has it.
    pub jaas_section: Option<String>,
    /// Holds one file for each user, with the password.
    pub users_dir: Option<PathBuf>,
    pub super_users: Vec<String>,
    /// A client whose exchange fails stays connected, without the identity.
    pub allow_failed: bool,
    pub kerberos: Kerberos,
}

/// How a Kerberos principal becomes an identity.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kerberos {
    /// The rules that give the short name. `None` means `DEFAULT`.
    pub auth_to_local: Option<String>,
    pub remove_host: bool,
    pub remove_realm: bool,
    /// The realm that `DEFAULT` accepts. `None` means that of the server's own principal.
    pub default_realm: Option<String>,
}

/// A way to gain an identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scheme {
    Digest,
    Ip,
    Sasl,
    X509,
}

impl Scheme {
    pub const ALL: [Self; 4] = [Self::Digest, Self::Ip, Self::Sasl, Self::X509];

    /// The name that clients and ACLs use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Digest => "digest",
            Self::Ip => "ip",
            Self::Sasl => "sasl",
            Self::X509 => "x509",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scheme| scheme.name() == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DigestAlgorithm {
    Sha1,
    Sha256,
    Sha384,
    Sha512,
    Sha3_256,
    Sha3_384,
    Sha3_512,
}

/// Text that debug output leaves out.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}
