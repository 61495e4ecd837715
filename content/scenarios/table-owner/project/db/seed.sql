insert into invoices values (1, 'acme', 900), (2, 'birch', 450);
insert into contacts values (1, 'acme', 'Ada');
