alter policy tenant on shipments using (tenant = current_setting('app.tenant', true));
