drop policy marks on messages;
