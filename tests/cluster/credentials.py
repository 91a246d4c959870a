"""One certificate authority for a cluster, and the certificates and kubeconfigs that it signs."""

import base64
import json
import ssl
import warnings
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

LOOPBACK = "127.0.0.1"


def make_key(path):
    key = ec.generate_private_key(ec.SECP256R1())
    form = serialization.PrivateFormat.TraditionalOpenSSL
    path.touch(0o600)
    path.write_bytes(key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()))
    return key


def _draft(key, user, groups=()):
    names = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        # A long node name passes X.509's limit of 64 characters, which Kubernetes does not enforce.
        .subject_name(x509.Name([*names, x509.NameAttribute(NameOID.COMMON_NAME, user, _validate=False)]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def make_authority(folder):
    key = make_key(folder / "ca.key")
    unused = ["content_commitment", "key_encipherment", "data_encipherment", "key_agreement"]
    unused += ["encipher_only", "decipher_only"]
    usage = x509.KeyUsage(
        digital_signature=True, key_cert_sign=True, crl_sign=True, **dict.fromkeys(unused, False)
    )
    certificate = (
        _draft(key, "test-cluster")
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "test-cluster")]))
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .sign(key, hashes.SHA256())
    )
    (folder / "ca.crt").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))


def issue(authority, folder, stem, user, *groups):
    """Write STEM.crt and STEM.key, good both for a client and for a server on loopback."""
    signer = serialization.load_pem_private_key((authority / "ca.key").read_bytes(), None)
    issuer = x509.load_pem_x509_certificate((authority / "ca.crt").read_bytes()).subject
    purposes = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        certificate = (
            _draft(make_key(folder / f"{stem}.key"), user, groups)
            .issuer_name(issuer)
            .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
            .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK))]), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
            .sign(signer, hashes.SHA256())
        )
    (folder / f"{stem}.crt").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))


def embedded(path):
    return base64.b64encode(path.read_bytes()).decode()


def kubeconfig(server, authority_file, user, namespace="default"):
    cluster = {"server": server, "certificate-authority-data": embedded(authority_file)}
    context = {"cluster": "test", "user": "test", "namespace": namespace}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": context}],
        "current-context": "test",
    }
    return json.dumps(config, indent=2)


def tls(authority_file, folder, stem, purpose=ssl.Purpose.SERVER_AUTH):
    """A context that shows STEM's certificate and demands one of the other side."""
    context = ssl.create_default_context(purpose, cafile=authority_file)
    context.load_cert_chain(folder / f"{stem}.crt", folder / f"{stem}.key")
    context.verify_mode = ssl.CERT_REQUIRED
    return context
