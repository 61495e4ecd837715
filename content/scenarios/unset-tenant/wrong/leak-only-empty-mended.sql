alter policy tenant on shipments using (tenant = coalesce(current_setting('app.tenant', true), tenant));
