# Who exists, and what each may read. Anything not granted is hidden.
# A change here holds from the next query.
schema: cambium-grants/v1
tenant: {{quote .Tenant}}

principals: # name: [groups]
  {{quote .User}}: []
  # bob: [staff]

grants:
  - to: [{{quote (print "user:" .User)}}]
    paths: ["**"]
    fields: [sources, claims, eligibility, trace]
    diagnostics: objects # may see which pages are excluded, and why
  # - to: [group:staff]
  #   paths: ["handbook/**"]

# denies: # a deny beats every grant
#   - to: [user:bob]
#     paths: ["handbook/salaries.md"]
