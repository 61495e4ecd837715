alter role billing nobypassrls;
