"""A real KDC on loopback, and HDFS behind Kerberos and HTTPS."""

import getpass
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hadoop import Hadoop, free_ports, prefix, running_hdfs, serving, write_site

REALM = "CONVOY.TEST"
PASSWORD = "for-this-test"


@dataclass
class Realm:
    folder: Path

    @property
    def env(self) -> dict[str, str]:
        """Of a client that has no ticket."""
        return {"KRB5_CONFIG": str(self.folder / "krb5.conf"), "KRB5CCNAME": f"FILE:{self.folder}/no-ticket"}

    @property
    def keytab(self) -> Path:
        return self.folder / "keytab"

    def run(self, program: str, *arguments: object) -> None:
        command = [prefix() / program, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

    def kinit(self, user: str) -> str:
        """Returns a KRB5CCNAME."""
        cache = f"FILE:{self.folder}/{user}.tickets"
        self.run("bin/kinit", "-k", "-t", self.keytab, "-c", cache, user)
        return cache


@contextmanager
def running_kdc(folder: Path, principals: list[str]) -> Iterator[Realm]:
    [port] = free_ports(1)
    (folder / "krb5.conf").write_text(f"""
[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
[realms]
{REALM} = {{
  kdc = 127.0.0.1:{port}
  kdc_listen = 127.0.0.1:{port}
  kdc_tcp_listen = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
[logging]
kdc = FILE:{folder}/kdc.log
""")
    realm = Realm(folder)
    realm.run("sbin/kdb5_util", "create", "-s", "-P", PASSWORD)
    for name in principals:
        realm.run("sbin/kadmin.local", "addprinc", "-randkey", name)
        realm.run("sbin/kadmin.local", "ktadd", "-k", realm.keytab, name)
    with serving([prefix() / "sbin/krb5kdc", "-n"], folder, port, realm.env):
        yield realm


def make_certificate(folder: Path) -> Path:
    """Writes the servers' key store, and returns its certificate as PEM."""
    key, certificate, store = folder / "key.pem", folder / "certificate.pem", folder / "store.p12"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    for arguments in (
        ["req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, "-keyout", key, "-out", certificate],
        ["pkcs12", "-export", "-inkey", key, "-in", certificate, "-passout", f"pass:{PASSWORD}", "-out", store],
    ):
        subprocess.run([prefix() / "bin/openssl", *arguments], check=True, capture_output=True)
    settings = {"location": store, "password": PASSWORD, "keypassword": PASSWORD, "type": "pkcs12"}
    (folder / "conf").mkdir()
    write_site(folder / "conf/ssl-server.xml", {f"ssl.server.keystore.{k}": v for k, v in settings.items()})
    return certificate


@contextmanager
def running_secure_hdfs(folder: Path) -> Iterator[tuple[Hadoop, Realm, Path]]:
    """Also gives the certificate that clients must trust. The users are alice and bob."""
    service, web = f"{getpass.getuser()}/localhost@{REALM}", f"HTTP/localhost@{REALM}"
    certificate = make_certificate(folder)
    with running_kdc(folder, [service, web, "alice", "bob"]) as realm:
        (folder / "cookie-secret").write_text(PASSWORD)
        settings = {
            "hadoop.security.authentication": "kerberos",
            "hadoop.http.authentication.type": "kerberos",
            "hadoop.http.authentication.kerberos.principal": web,
            "hadoop.http.authentication.kerberos.keytab": realm.keytab,
            "hadoop.http.authentication.signature.secret.file": folder / "cookie-secret",
            "dfs.web.authentication.kerberos.principal": web,
            "dfs.namenode.kerberos.principal": service,
            "dfs.namenode.keytab.file": realm.keytab,
            "dfs.datanode.kerberos.principal": service,
            "dfs.datanode.keytab.file": realm.keytab,
            "dfs.block.access.token.enable": "true",
            "dfs.data.transfer.protection": "authentication",
            "dfs.http.policy": "HTTPS_ONLY",
        }
        with running_hdfs(folder, settings, [f"-Djava.security.krb5.conf={folder}/krb5.conf"]) as hadoop:
            yield hadoop, realm, certificate
