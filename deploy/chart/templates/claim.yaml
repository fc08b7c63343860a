{{- if not (or .Values.rightsOnly .Values.database.existingSecret .Values.persistence.existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "unstuck.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep  # it holds the audit log
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.persistence.size }}}
{{- end }}
