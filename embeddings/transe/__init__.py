"""TransE, which places concepts and terms by their edges."""
