//! Where a backup is: in a file, or in an S3-compatible store. It appears there whole or not at all.

use std::{
    fmt,
    fs::File,
    io::{Read, Write},
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use anyhow::{bail, ensure};
use object_store::{
    Certificate, ClientOptions, ObjectStoreExt, WriteMultipart,
    aws::{AmazonS3, AmazonS3Builder},
};
use tempfile::NamedTempFile;
use tokio_util::io::{StreamReader, SyncIoBridge};

/// S3 takes 10,000 parts at most.
const PART_BYTES: usize = 16 << 20;
const PARTS_IN_FLIGHT: usize = 2;
const STALL_LIMIT: Duration = Duration::from_secs(300);
const EXISTS: &str = "it exists already, and is never overwritten";

#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    S3 { bucket: String, key: object_store::path::Path },
}

pub enum Upload {
    File { draft: NamedTempFile, path: PathBuf },
    S3(WriteMultipart),
}

impl Location {
    pub async fn create(&self) -> anyhow::Result<Upload> {
        match self {
            Self::File(path) => {
                ensure!(!path.try_exists()?, EXISTS);
                Ok(Upload::File {
                    draft: NamedTempFile::with_prefix_in(".zabra-backup-", parent(path))?,
                    path: path.clone(),
                })
            }
            Self::S3 { bucket, key } => {
                let store = open_bucket(bucket)?;
                match store.head(key).await {
                    Ok(_) => bail!(EXISTS),
                    // One who may only write is not told whether a key exists.
                    Err(
                        object_store::Error::NotFound { .. } | object_store::Error::PermissionDenied { .. },
                    ) => {}
                    Err(error) => bail!("{error}"),
                }
                let upload = store.put_multipart(key).await.map_err(flat)?;
                Ok(Upload::S3(WriteMultipart::new_with_chunk_size(upload, PART_BYTES)))
            }
        }
    }

    /// The reader blocks, so it is for a thread outside the runtime.
    pub async fn open(&self) -> anyhow::Result<Box<dyn Read>> {
        Ok(match self {
            Self::File(path) => Box::new(File::open(path)?),
            Self::S3 { bucket, key } => {
                let object = open_bucket(bucket)?.get(key).await.map_err(flat)?;
                Box::new(SyncIoBridge::new(StreamReader::new(object.into_stream())))
            }
        })
    }
}

impl Upload {
    pub async fn write(&mut self, bytes: &[u8]) -> anyhow::Result<()> {
        match self {
            Self::File { draft, .. } => draft.write_all(bytes)?,
            Self::S3(parts) => {
                parts.wait_for_capacity(PARTS_IN_FLIGHT).await.map_err(flat)?;
                parts.write(bytes);
            }
        }
        Ok(())
    }

    pub async fn publish(self) -> anyhow::Result<()> {
        match self {
            Self::File { draft, path } => {
                draft.as_file().sync_all()?;
                draft.persist_noclobber(&path)?;
                File::open(parent(&path))?.sync_all()?;
            }
            Self::S3(parts) => drop(parts.finish().await.map_err(flat)?),
        }
        Ok(())
    }

    pub async fn abandon(self) {
        if let Self::S3(parts) = self {
            let _ = parts.abort().await;
        }
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."))
}

/// These errors repeat their causes in their own text.
fn flat(error: object_store::Error) -> anyhow::Error {
    anyhow::anyhow!("{error}")
}

fn open_bucket(bucket: &str) -> anyhow::Result<AmazonS3> {
    #[allow(deprecated, reason = "ring builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A backup may take any time, as long as it moves.
    let mut client = ClientOptions::new().with_timeout_disabled().with_read_timeout(STALL_LIMIT);
    // The image has no certificates of its own.
    for root in webpki_root_certs::TLS_SERVER_ROOT_CERTS {
        client = client.with_root_certificate(Certificate::from_der(root)?);
    }
    // `from_env` would lose the client's settings, such as AWS_ALLOW_HTTP, to those above.
    let mut builder = AmazonS3Builder::new().with_client_options(client);
    for (name, value) in std::env::vars_os() {
        let key = name
            .to_str()
            .filter(|name| name.starts_with("AWS_"))
            .and_then(|name| name.to_lowercase().parse().ok());
        if let Some((key, value)) = key.zip(value.to_str()) {
            builder = builder.with_config(key, value);
        }
    }
    builder.with_bucket_name(bucket).build().map_err(flat)
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once("://").map(|(scheme, rest)| (scheme, rest.split_once('/'))) {
            None => Ok(Self::File(text.into())),
            Some(("s3", Some((bucket, key))))
                if !bucket.is_empty() && !key.is_empty() && !key.ends_with('/') =>
            {
                let key = object_store::path::Path::parse(key).map_err(|error| error.to_string())?;
                Ok(Self::S3 { bucket: bucket.into(), key })
            }
            Some(_) => Err("expected a file or s3://BUCKET/KEY".into()),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::S3 { bucket, key } => write!(f, "s3://{bucket}/{key}"),
        }
    }
}
