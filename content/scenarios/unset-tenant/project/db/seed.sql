insert into shipments values (1, 'acme', '1 Mill Lane'), (2, 'birch', '9 Quay Street');
