sources: [src/*.cu]
defines: {BLOCK: 256}
test: {gpu: true}
