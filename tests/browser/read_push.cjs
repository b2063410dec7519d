// Checks a push message's signature and prints its text, with none of the gateway's code.

const crypto = require("node:crypto");
const ece = require("http_ece");

const [privateKey, authSecret, authorization, body] = process.argv.slice(2);
const [, signed, signature, key] = /^vapid t=(.+)\.([^.]+), k=(.+)$/.exec(authorization);
const point = Buffer.from(key, "base64url");
const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
const signer = { key: { kty: "EC", crv: "P-256", x, y }, format: "jwk", dsaEncoding: "ieee-p1363" };
if (!crypto.verify("sha256", Buffer.from(signed), signer, Buffer.from(signature, "base64url"))) process.exit(1);

const own = crypto.createECDH("prime256v1");
own.setPrivateKey(Buffer.from(privateKey, "base64url"));
process.stdout.write(
  ece.decrypt(Buffer.from(body, "base64url"), { version: "aes128gcm", privateKey: own, authSecret }),
);
