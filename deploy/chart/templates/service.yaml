{{- if and .Values.slack.http (not .Values.rightsOnly) -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "unstuck.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "unstuck.selector" . | nindent 4 }}
  ports:
    - {name: slack, port: 3000, targetPort: slack}
{{- end }}
