sources: [main.cpp]
deps: [//libs/prover, //libs/field]
data: [coefficients.txt]
test: {gpu: true, args: [coefficients.txt]}
install: true
