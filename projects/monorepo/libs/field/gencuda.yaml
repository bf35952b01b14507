targets:
  field:
    type: headers
    public:
      include_roots: [include]
    when:
      - if: {field: koalabear}
        public: {defines: [FIELD_KOALABEAR]}
  field_test:
    sources: [tests/field_test.cpp]
    deps: [field]
    test: true
