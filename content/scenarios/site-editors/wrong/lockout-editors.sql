drop policy editors_write on pages;
