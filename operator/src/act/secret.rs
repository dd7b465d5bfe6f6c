//! Keeps the Secret with the ensemble's certificates.

use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, ResourceExt,
    api::{ObjectMeta, PostParams},
    runtime::events::EventType,
};

use super::{Actor, Error};
use crate::{certificates::Certificates, names::annotation, observe, world::World};

pub struct StoredCertificates {
    secret: Option<Secret>,
    /// Absent if the Secret is missing or of no use.
    pub certificates: Option<Certificates>,
}

impl Actor {
    pub async fn read_certificates(&self, world: &World) -> kube::Result<StoredCertificates> {
        let secret = self.secrets().get_opt(&self.names.certificates()).await?;
        let data = secret.as_ref().and_then(|secret| secret.data.as_ref());
        Ok(StoredCertificates {
            certificates: data.and_then(|data| Certificates::read(data, world.now)),
            secret,
        })
    }

    /// Issues certificates if there are no usable ones, or takes a rotation one stage on. Returns whether one is under way.
    pub async fn tend_certificates(&self, stored: StoredCertificates, world: &World) -> Result<bool, Error> {
        let domain = self.names.peer_domain();
        let request = self.ensemble.annotations().get(annotation::ROTATED_AT).map_or("", String::as_str);
        let next = match &stored.certificates {
            None => Certificates::issue(&domain, world.now, request)
                .map(|it| Some((it, "issuing a CA and a certificate"))),
            Some(certificates) => {
                if let Some(proof) = certificates.proof()
                    && !observe::all_accept(world, proof).await
                {
                    return Ok(true);
                }
                certificates.advance(&domain, world.now, request)
            }
        };
        let next = next.map_err(|error| Error::Refused(format!("cannot issue a certificate: {error}")))?;
        let owners = Some(vec![self.owner(true)]);
        let adopted = stored.secret.as_ref().is_some_and(|secret| secret.metadata.owner_references == owners);
        let Some(certificates) =
            next.as_ref().map(|(it, _)| it).or(stored.certificates.as_ref().filter(|_| !adopted))
        else {
            return Ok(false);
        };

        let name = self.names.certificates();
        let mut secret = Secret {
            metadata: ObjectMeta {
                name: Some(name.clone()),
                labels: Some(self.names.labels()),
                owner_references: owners,
                ..ObjectMeta::default()
            },
            data: Some(certificates.data()),
            ..Secret::default()
        };
        match &stored.secret {
            None => self.secrets().create(&PostParams::default(), &secret).await?,
            Some(earlier) => {
                self.check_ours("Secret", earlier)?;
                secret.metadata.resource_version = earlier.resource_version();
                self.secrets().replace(&name, &PostParams::default(), &secret).await?
            }
        };
        if let Some((_, stage)) = next.as_ref() {
            self.announce(EventType::Normal, "Certificates", stage).await;
        }
        Ok(certificates.proof().is_some())
    }

    fn secrets(&self) -> Api<Secret> {
        Api::namespaced(self.client.clone(), &self.names.namespace)
    }
}
