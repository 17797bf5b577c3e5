"""Operations that take several instructions, for lowerings and passes to build."""
