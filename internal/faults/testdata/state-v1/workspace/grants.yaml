schema: cambium-grants/v1
tenant: golden
principals:
  alice: []
  bob: []
grants:
  - {to: [user:alice], paths: ["**"], fields: [eligibility]}
  - {to: [user:bob], paths: [public]}
denies:
  - {to: [user:alice], paths: [revoked.md]}
