insert into bookmarks (folder_id, url) values (1, 'https://example.com/soup'), (2, 'https://example.com/rota');
