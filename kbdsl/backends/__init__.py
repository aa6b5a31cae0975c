"""The four back ends, behind one interface."""
