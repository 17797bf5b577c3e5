"""One module or package for each dialect: its ops' custom forms, checks and lowering. Each defines a `DIALECT`."""
