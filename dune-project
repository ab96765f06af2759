(lang dune 2.9)
(name papikit)
(version 1.2.0)
