"""Pictures and pages of scenes: the top-down map, the contact sheet, and what all pages share."""
